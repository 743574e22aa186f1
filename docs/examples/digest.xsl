<?xml version="1.0" encoding="UTF-8"?>
<!-- A web page of a publication's items, each with the items that a join has attached to it. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
                xmlns:waves="urn:waves:feeds:1" exclude-result-prefixes="waves">
  <xsl:output method="html" encoding="UTF-8" doctype-system="about:legacy-compat"/>

  <xsl:template match="/rss/channel">
    <html>
      <head>
        <meta name="viewport" content="width=device-width"/>
        <title><xsl:value-of select="title"/></title>
      </head>
      <body>
        <h1><xsl:value-of select="title"/></h1>
        <xsl:apply-templates select="item"/>
      </body>
    </html>
  </xsl:template>

  <xsl:template match="item">
    <article>
      <h2><xsl:call-template name="headline"/></h2>
      <p><xsl:value-of select="pubDate"/></p>
      <!-- A description is sanitised HTML. A title is text, and must stay escaped. -->
      <div><xsl:value-of select="description" disable-output-escaping="yes"/></div>
      <xsl:if test="waves:annotation">
        <ul>
          <xsl:for-each select="waves:annotation">
            <li><xsl:call-template name="headline"/></li>
          </xsl:for-each>
        </ul>
      </xsl:if>
    </article>
  </xsl:template>

  <xsl:template name="headline">
    <a>
      <xsl:for-each select="link | waves:link">
        <xsl:attribute name="href"><xsl:value-of select="."/></xsl:attribute>
      </xsl:for-each>
      <xsl:value-of select="title | waves:title"/>
    </a>
  </xsl:template>
</xsl:stylesheet>
